"""The methods that Supančič and others (2015) compare, built from shared parts."""

from functools import partial

from handspan.baselines._lazy import submodule

__getattr__ = partial(submodule, __name__)
