#!/usr/bin/env bash
# Trains `builtin` for one language, measures it, and writes it into the package.
#   recipes/builtin_chat.sh CORPORA LANGUAGE
# CORPORA holds the files named in the model cards. A time budget buys more on a faster machine;
# each card says how many pairs its model saw.
set -euo pipefail
corpora=$1 language=$2
data=runs/data/$language run=runs/$language

case $language in
  en) pretrain="--minutes 75 --batch-size 384" finish="--minutes 27 --batch-size 256" ;;
  ja) pretrain="--minutes 25 --batch-size 256" finish="--minutes 30 --batch-size 256" ;;
  zh) pretrain="--epochs 2 --batch-size 192" finish="--epochs 1 --batch-size 128" ;;
esac

python -m recipes.chat_data "$corpora" runs/data "$language"
# The rate stays level on all the data, and falls to zero on the voice that the bot should end on.
[[ -d $run ]] || oshaberi train chat "$data/pretrain.jsonl" --valid "$data/valid.jsonl" \
  --out "$run-pretrained" --decay 0 $pretrain
oshaberi train chat "$data/finish.jsonl" --valid "$data/valid.jsonl" --out "$run" \
  --decay 1 $finish --init "$run-pretrained"
python -m recipes.ship_chat "$run"
oshaberi eval chat "$data/test.jsonl" --model builtin
