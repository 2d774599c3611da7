"""Results for programs. The output is ASCII, so it holds no control character."""

import dataclasses
import json
from collections.abc import Iterable, Iterator

from jaxverify.explanations import Explanation
from jaxverify.results import Abstract, Evidence, Result


def jsonl_report(results: Iterable[Result]) -> Iterator[str]:
    for result in results:
        line = {
            "id": result.id,
            "claim": result.claim,
            "verdict": result.verdict,
            "evidence": list(map(_fields, result.evidence)),
            "closest": list(map(_fields, result.closest)),
            "abstracts_read": result.abstracts_read,
            "abstracts_over_limit": result.abstracts_over_limit,
        }
        if result.retracted_evidence:
            line["retracted_evidence"] = list(map(_fields, result.retracted_evidence))
        yield json.dumps(line) + "\n"


def scifact_report(results: Iterable[Result]) -> Iterator[str]:
    """The leaderboard format."""
    for result in results:
        evidence = {
            each.document.key: {"label": each.label, "sentences": [s.index for s in each.sentences]}
            for each in result.evidence
        }
        yield json.dumps({"id": result.id, "evidence": evidence}) + "\n"


def explanations_jsonl(explanations: Iterable[Explanation]) -> Iterator[str]:
    return (json.dumps(each.as_json()) + "\n" for each in explanations)


def _fields(abstract: Abstract) -> dict[str, object]:
    fields: dict[str, object] = {
        "doc_id": abstract.doc_id,
        "title": abstract.title,
        "link": abstract.document.link,
        "probabilities": abstract.probabilities,
        **abstract.document.details,
    }
    if isinstance(abstract, Evidence):
        fields["label"] = abstract.label
        fields["sentences"] = list(map(dataclasses.asdict, abstract.sentences))
        if abstract.explanation:
            fields["explanation"] = abstract.explanation.as_json()
    return fields
