"""The stages, one in each file.

audio -> speech -> transcription -> alignment -> informativeness -> selection -> features -> classifier

`words` puts the first half together, for transcribed, typed and tier words, and `ser_core.analysis` the whole.
"""
