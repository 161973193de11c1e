site_name: lmspn
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Tutorial: index.md
  - Guides:
      - Rescoring: rescoring.md
      - Names from a glossary: glossary.md
      - Audio and subtitles: audio.md
      - CTC models: ctc.md
      - Combining recognisers: combining.md
      - Preparing text: text.md
      - N-gram models: ngram.md
      - Training an SPN: training.md
      - Tuning: tuning.md
      - Corrections: corrections.md
      - Error rates: wer.md
      - Kaldi: kaldi.md
  - Reference:
      - Formats: formats.md
      - Scores: scores.md
      - Python: api.md
  - Background:
      - Models: models.md
      - Methods: methods.md
      - Results: results.md
      - Architecture: architecture.md
