"""Pretrained BERT, RoBERTa and DeBERTa-v3 encoders in Flax NNX."""

from jaxverify.encoders.config import EncoderConfig, TuningConfig
from jaxverify.encoders.model import Encoder, Tokens
from jaxverify.encoders.pretrained import load_encoder

__all__ = ["Encoder", "EncoderConfig", "Tokens", "TuningConfig", "load_encoder"]
