#!/usr/bin/env bash
# Trains the sentiment model `builtin`, prints its held-out figures, and writes it into the package.
#   recipes/builtin_sentiment.sh CORPORA
# CORPORA holds the files named in the model card, and nothing else.
set -euo pipefail
export LC_COLLATE=C # the order of the files is part of the run

oshaberi train sentiment "$1"/*.csv.gz recipes/sentiment/everyday.csv --out runs/sentiment \
  --encoder --balance --epochs 2 --encoder-epochs 1
cp runs/sentiment/{config.json,vocabulary.txt,model.safetensors} nlp/sentiment/builtin/
