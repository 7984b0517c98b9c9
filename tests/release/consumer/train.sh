#!/bin/sh
# A user's session with the `orlop` that is on the PATH. It fails unless the model learns the table.
set -eu

echo "width,height,shape" >shapes.csv
for size in 1 2 3 4 5 6 7 8; do
  echo "$((size + 9)),$size,wide"
  echo "$size,$((size + 9)),tall"
done >>shapes.csv

orlop new mlp --shape 2 --classes 2 -o net.onnx
orlop train net.onnx --data shapes.csv --label-column shape --epochs 20 -o trained.onnx
orlop eval trained.onnx --data shapes.csv | grep "accuracy.* 100.00%"
