# Sourced by the scripts that install the peers, each in an environment of its own under $cache.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/orlop
models=$cache/models
trainer=$cache/ort-training
cuda_pytorch=$cache/cuda-pytorch
mkdir -p "$cache"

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
      --channel conda-forge "$@" && return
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

# Fails, saying why, where ONNX Runtime's trainer cannot be installed.
install_ort_trainer() {
  has "$trainer" onnxruntime-training-cpu onnx && return
  python=$(python_for_trainer) &&
    "$python" -m venv --clear "$trainer" &&
    pip_install "$trainer" onnxruntime-training-cpu==1.19.2 "onnx<1.17" "numpy<2" && return
  echo "ONNX Runtime's trainer needs x86-64 and Python 3.10 to 3.12, and was not installed." >&2
  return 1
}

# On Linux, pip's PyTorch is the one with CUDA.
install_cuda_pytorch() {
  set -- torch torchvision transformers timm onnx onnxruntime onnxscript ml_dtypes
  has "$cuda_pytorch" "$@" && return
  "$models/bin/python" -m venv --clear "$cuda_pytorch"
  pip_install "$cuda_pytorch" "$@"
}
