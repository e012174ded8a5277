"""The system of the IPN Hand paper (Benitez-Garcia and others, 2020)."""
