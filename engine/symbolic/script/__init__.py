"""The derived algorithm as a stand-alone Python script."""
