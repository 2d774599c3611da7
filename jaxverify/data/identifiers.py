"""PMIDs and DOIs, in the forms that people and databases write them."""

import re
from urllib.parse import unquote

DOI = re.compile(r"10\.[0-9.]+/\S+")
_PMID = re.compile(
    r"(?i)(?:pmid|pubmed|medline|\S*pubmed\S*/)?\s*:?\s*0*([1-9][0-9]{0,9})(?:\.0|/)?"
)


def find_pmid(text: object) -> str | None:
    """The digits, if the text is a PMID and no more.

    >>> find_pmid("PMID: 42"), find_pmid("https://pubmed.ncbi.nlm.nih.gov/42/"), find_pmid("PMC42")
    ('42', '42', None)
    """
    match = _PMID.fullmatch(str(text).strip()[:100])
    return match[1] if match else None


def find_doi(text: object) -> str | None:
    """The first DOI in the text.

    >>> find_doi("https://doi.org/10.1000/a%3Cb."), find_doi("n/a")
    ('10.1000/a<b', None)
    """
    match = DOI.search(unquote(str(text)[:1000]))
    return match[0].rstrip(".,;") if match else None
