"""Where a run gets its texts' structures: from annotations, or else from the extractor."""

import functools
import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from jaxverify.data.sentences import located_sentences
from jaxverify.data.spert import read_spert, respaced, visible
from jaxverify.data.structures import Structure
from jaxverify.devices import compute_dtype
from jaxverify.extraction.predictor import TrainedExtractor
from jaxverify.files import atomic_file, cache_folder, file_digest
from jaxverify.processes import in_any_process
from jaxverify.saved_model import SHIPPED_EXPLAINER, SavedModel
from jaxverify.verqcs.config import VerqcsExperiment

EXTRACTOR_FOLDER = "extractor"

_log = logging.getLogger(__name__)


class StructureSource:
    def __init__(self, config: VerqcsExperiment) -> None:
        self._config = config
        folder = Path(config.extractor or SHIPPED_EXPLAINER / EXTRACTOR_FOLDER).expanduser()
        self.extractor = SavedModel(folder)
        self.extractor.require_system("extractor")
        self.digests = {"extractor": self.extractor.digest, "structures": ""}
        self._gold: dict[str, Structure] = {}
        if config.structures:
            path = Path(config.structures).expanduser()
            self._gold = {visible(each.text): each for each in read_spert(path)}
            self.digests["structures"] = file_digest(path)

    @functools.cached_property
    def trained_extractor(self) -> TrainedExtractor:
        return TrainedExtractor.load(self.extractor, precision=self._config.precision)

    def structures(self, texts: Iterable[str]) -> Mapping[str, Structure]:
        """An annotation may be of a whole text, or of one of its sentences."""
        parts = {text: self._parts(text) for text in texts}
        distinct = sorted({part for each in parts.values() for _, part in each})
        found = {
            each: respaced(self._gold[visible(each)], each)
            for each in distinct
            if visible(each) in self._gold
        }
        if self._config.structures:
            _log.info("%d of %d texts or sentences are annotated.", len(found), len(distinct))
        found |= {
            each.text: each for each in self._extract([e for e in distinct if e not in found])
        }
        return {
            text: Structure.join(text, [(start, found[part]) for start, part in each])
            for text, each in parts.items()
        }

    def _parts(self, text: str) -> list[tuple[int, str]]:
        if visible(text) in self._gold:
            return [(0, text)]
        return located_sentences(text)

    def _extract(self, sentences: Sequence[str]) -> list[Structure]:
        """Kept on disk, under a digest of all that decides the result."""
        if not sentences:
            return []
        identity = (self.extractor.digest, str(compute_dtype(self._config.precision)), sentences)
        name = hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:32]
        path = cache_folder() / "structures" / f"{name}.json"
        if in_any_process(not path.exists()):
            _log.info("Extracting the structure of %d sentences", len(sentences))
            found = self.trained_extractor.extract(sentences, self._config.micro_batch_tokens)
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_file(path) as file:
                file.write(msgspec.json.encode(found))
        return msgspec.json.decode(path.read_bytes(), type=list[Structure])
