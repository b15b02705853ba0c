"""Every fast path. Each gives what plain autograd gives, and tests/test_fast.py checks that.

Methods reach them through `oddl.optim` and `oddl.nets`. docs/performance.md says what each gains.
"""
