"""The baselines of FreiHAND's protocol page."""
