from toolsift_ingest.store.sources import read_sources as read_sources
