"""How often words are used, from wordfreq."""

from nlp.text.language import Language


def frequencies(language: Language) -> dict[str, float]:
    """Each token's share of all text, commonest first."""
    import wordfreq

    # wordfreq's friendlier functions would keep each list in memory for good.
    bands = wordfreq.read_cBpack(wordfreq.available_languages()[language])
    return {word: wordfreq.cB_to_freq(-at) for at, band in enumerate(bands) for word in band}
