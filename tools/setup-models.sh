#!/bin/sh
# Makes the Python environments that hold PyTorch and the other peers, outside the checkout.
# It installs only what is missing.
#
# usage: tools/setup-models.sh [--bench]
#   --bench  also install OpenVINO and ONNX Runtime's trainer, which only the benchmark needs
set -eu

cache=${XDG_CACHE_HOME:-$HOME/.cache}/orlop
models=$cache/models
trainer=$cache/ort-training

case $* in
  "") bench=false ;;
  --bench) bench=true ;;
  *) echo "usage: $0 [--bench]" >&2; exit 2 ;;
esac

# has ENVIRONMENT PACKAGE...: reads the packages' metadata, since importing them takes seconds.
has() {
  python=$1/bin/python
  shift
  "$python" -c 'import importlib.metadata as m, sys; [m.version(p) for p in sys.argv[1:]]' "$@" \
    2>/dev/null
}

# pip_install ENVIRONMENT REQUIREMENT...
pip_install() {
  environment=$1
  shift
  echo "Installing into $environment: $*"
  "$environment/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# conda_create ENVIRONMENT PACKAGE...: fails where no conda client exists, or none succeeds.
conda_create() {
  environment=$1
  shift
  for client in micromamba mamba conda; do
    command -v "$client" >/dev/null || continue
    echo "Creating $environment with $client: $*"
    rm -rf "$environment"
    "$client" create --yes --quiet --prefix "$environment" --override-channels \
      --channel conda-forge pip "$@" && return
  done
  return 1
}

# The trainer's last release has no wheels for Python 3.13 and later.
python_for_trainer() {
  for python in python3.12 python3.11 python3.10 python3 "$models/bin/python"; do
    if "$python" -c 'import ensurepip, sys; sys.exit(not 10 <= sys.version_info[1] <= 12)' \
      2>/dev/null; then
      echo "$python"
      return
    fi
  done
  return 1
}

mkdir -p "$cache"

# conda-forge's CPU build of PyTorch is a small part of the size of pip's, which brings CUDA.
if ! has "$models" torch torchvision &&
  ! conda_create "$models" python=3.12 pytorch-cpu torchvision; then
  python3 -m venv --clear "$models"
  pip_install "$models" torch torchvision
fi

set -- onnx onnxruntime onnxscript transformers timm peft diffusers pytest huggingface_hub ml_dtypes
if $bench; then set -- "$@" openvino; fi
has "$models" "$@" || pip_install "$models" "$@"

# skl2onnx 1.20 imports classes that scikit-learn 1.10 has dropped.
has "$models" scikit-learn skl2onnx || pip_install "$models" "scikit-learn<1.10" skl2onnx

# Only its model files are used, so its audio libraries are not needed.
has "$models" silero-vad || pip_install "$models" --no-deps silero-vad

if $bench && ! has "$trainer" onnxruntime-training-cpu onnx; then
  if ! { python=$(python_for_trainer) &&
    "$python" -m venv --clear "$trainer" &&
    pip_install "$trainer" onnxruntime-training-cpu==1.19.2 "onnx<1.17" "numpy<2"; }; then
    echo "ONNX Runtime's trainer needs x86-64 and Python 3.10 to 3.12, and was not installed." >&2
    echo "The benchmark will run without it." >&2
  fi
fi
