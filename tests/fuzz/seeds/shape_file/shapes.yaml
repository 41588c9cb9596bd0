common: &common
  shapes: [[6, 4], 9]
unique_dim: {<<: *common, dtypes: [int8], attrs: {sorted: 0}}
bmm: [[2, 3, 4, 5], [[2, 3], [3, 1]]]
conv2d:
  - [1, 4, 8, 8, 6, 3, 3, 2, 1, 2]
attention: [[1, 2, 3, 4]]
batch_norm: [[2, 3, 4]]
max_pool2d: [[1, 2, 4, 4]]
