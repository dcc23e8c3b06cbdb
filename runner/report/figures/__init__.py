"""The figures of the report, as Vega-Lite specifications."""
