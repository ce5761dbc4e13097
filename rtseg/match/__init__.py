"""A match from its saved tracks: records without pixels, identities and statistics."""
