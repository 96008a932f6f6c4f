"""What the server says to visitors. The page's own words are in `static`."""

NO_AUDIO = "There is no audio yet. Record or upload a clip, or pick an example."
NO_SURPRISAL = "{} has no language model here, so its words are selected by unigram surprisal."
NO_SUCH_MODEL = "The model “{}” is no longer offered. Choose another under “Model”."
PICK_UTTERANCE = "Pick an utterance on the timeline to see it word by word."
LOADING = "Loading the models. The first run downloads 2.2 GB and prepares it, which takes a few minutes."
NOT_LOADED = "The server could not load its models, and will try again shortly. Its log has the cause."
NOT_FETCHED = "The server could not download the real voices. Check its connection, and try again."
FEATURES = {
    "default": "CREMA-D",
    "default, new sentences": "CREMA-D, new sentences",
    "wav2vec2-middle": "RAVDESS, wav2vec2’s middle layer",
    "wav2vec2": "RAVDESS, its last layer (Table 1)",
    "egemaps": "RAVDESS, eGeMAPS (Table 2)",
}
