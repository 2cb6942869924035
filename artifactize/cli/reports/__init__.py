"""A Run as files for other programs: JUnit XML, SARIF and Markdown."""
