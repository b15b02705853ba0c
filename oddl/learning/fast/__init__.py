"""Fast paths above the networks; `kernels` has those below. Each gives what plain autograd gives.

Methods reach them through `optim` and `nets`. docs/performance.md says what each gains.
"""

# Raise this when a fast path rounds differently. Stored runs stay current, and `oddl verify`
# then holds them to its tolerance and not to equality.
ARITHMETIC_VERSION = 2
