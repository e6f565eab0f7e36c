# A job for: python -m pipelines.multigeo --config multigeo.yaml
# Copy it, and point the paths at your own files. They are relative to this file.
input: ../pipelines/examples/multigeo/events
output: ../example-output
schema: ../pipelines/examples/multigeo/events.xsd

# File settings here hold for every destination. These are Stroom's RollingFileAppender and XMLWriter.
frequency: 15m
roll_size: 100M
indent: true

leftover: elsewhere
destinations:
  AUS:
    stylesheet: ../pipelines/examples/multigeo/by-country.xsl
    parameters: {country: AUS}
    output_paths: [AUS00, AUS01]
  GBR:  # no stylesheet: by the country of the event's client
    permissions: rw-r-----
