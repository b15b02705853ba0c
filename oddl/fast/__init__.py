"""Every fast path. Each gives what plain autograd gives, and tests/test_fast.py checks that.

Methods reach them through `oddl.optim` and `oddl.nets`. docs/performance.md says what each gains.
"""

# Raise this when a fast path rounds differently. Stored runs stay current, and `oddl verify`
# then holds them to its tolerance and not to equality.
ARITHMETIC_VERSION = 1
