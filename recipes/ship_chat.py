"""Store a trained model, at a byte a weight, as its language's `builtin`.

python -m recipes.ship_chat FOLDER
"""

import sys
from pathlib import Path

from nlp.chat import sources
from nlp.chat.transformer.folder import Trained

if __name__ == "__main__":
    model = Trained.load(Path(sys.argv[1]))
    model.save(sources.locate(sources.BUILTIN, model.vocabulary.language), int8=True)
