#!/bin/sh
# Installs what tests/compat compares with, outside the checkout: ONNX Runtime's headers and library
# from conda-forge, and its last trainer. The tests that need what is missing are skipped.
set -eu
. "$(dirname "$0")/environments.sh"

library=$cache/onnxruntime-cpp
if [ ! -e "$library/lib/libonnxruntime.so" ] &&
  ! conda_create "$library" "onnxruntime-cpp=1.24.2=*cpu*"; then
  echo "ONNX Runtime's headers were not installed; that takes micromamba, mamba or conda." >&2
fi
install_ort_trainer || true
