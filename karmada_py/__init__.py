"""A multi-cluster placement controller that speaks Karmada's API.

The supported Python API is `karmada_py.plugins`. Every other module is internal and may change in any release.
"""
