"""Sorting faces into people. `regroup` does it, and `scorer` gives the chance that two faces or groups are one."""
