"""The conditional random field (CRF) that refines a segmenter's answer."""
