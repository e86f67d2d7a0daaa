#!/usr/bin/env bash
# One short sweep for each paper, from the warm-ups that benchmarks/methods.py leaves.
set -euo pipefail
runs=${1:-runs/methods}

sweep() {
  echo "$1"
  clearway tune "$1" --small --init "$runs/$1-warm-up" --data "$runs/$2" --out "$runs/$1-sweep" \
    --steps "$3" --objective "$4" --trials 6 --workers 0
}

sweep edge-srgan fields 48 perceptual
sweep wgan-deblur photos 48 perceptual
sweep srn-deblur photos 96 psnr
