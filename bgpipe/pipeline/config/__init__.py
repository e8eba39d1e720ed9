"""The configuration, validated once before anything is planned."""
