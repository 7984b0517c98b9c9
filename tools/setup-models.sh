#!/bin/sh
# Makes the Python environments that hold PyTorch and the other peers, outside the checkout.
# It installs only what is missing.
#
# usage: tools/setup-models.sh [--bench]
#   --bench  also install what only the benchmark needs: OpenVINO, ORT's trainer and Matplotlib
set -eu

. "$(dirname "$0")/environments.sh"

case $* in
  "") bench=false ;;
  --bench) bench=true ;;
  *) echo "usage: $0 [--bench]" >&2; exit 2 ;;
esac

# conda-forge's CPU build of PyTorch is a small part of the size of pip's, which brings CUDA.
if ! has "$models" torch torchvision &&
  ! conda_create "$models" python=3.12 pip pytorch-cpu torchvision; then
  python3 -m venv --clear "$models"
  pip_install "$models" torch torchvision
fi

set -- onnx onnxruntime onnxscript transformers timm peft diffusers pytest huggingface_hub ml_dtypes
if $bench; then set -- "$@" openvino; fi
has "$models" "$@" || pip_install "$models" "$@"

# skl2onnx 1.20 imports classes that scikit-learn 1.10 has dropped.
has "$models" scikit-learn skl2onnx || pip_install "$models" "scikit-learn<1.10" skl2onnx

has "$models" piper-tts || pip_install "$models" piper-tts

# The tests give it samples and not files, so its audio libraries are not needed.
has "$models" silero-vad || pip_install "$models" --no-deps silero-vad

if $bench && ! has "$models" matplotlib; then pip_install "$models" matplotlib; fi

if $bench && ! install_ort_trainer; then echo "The benchmark will run without it." >&2; fi
