"""Whisper, on CTranslate2."""
