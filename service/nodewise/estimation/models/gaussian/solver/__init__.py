"""The lasso solver. Node j minimises, over b with b_j = 0,

    b'Gb / 2 - b'G_j + penalty * sum_k weight_k |b_k|

where G is the correlation matrix. `lasso` finds b at given penalties and `homotopy` goes from one support
to the next; both keep a `support` with its Cholesky factor and find new members through `gradient`.
"""
