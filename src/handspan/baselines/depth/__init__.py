"""The methods that Supančič and others (2015) compare, built from shared parts."""
