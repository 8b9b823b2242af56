# The functions that a monitored shader calls. They are compiled for each shader, with its sizes as macros.
twinq_embed_source(twinq_objects monitor_library_source library.comp)
