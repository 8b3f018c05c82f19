import pytest

from bfmix.text import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["cost,y\n5 \u20ac,1\n", "a\u00d7b,y\n1,2\n", "gr\u00f6\u00dfe;y\n\u00e9t\u00e9;1\n"])
def test_symbols_and_accents_survive(text, encoding):
    assert decode(text.encode(encoding)) == text
