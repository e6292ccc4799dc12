"""Bounds on what a file can make us hold, set well above real use."""

ROW_CHARACTERS = 2_000_000
COLUMNS = 4_096
LABELS_FILE_BYTES = 1 << 20
ZIP_UNPACKED_BYTES = 1 << 30  # a workbook is a zip too
ZIP_PACKING = 200  # times its size that one of over a megabyte may unpack to; real ones reach about 30
WORKBOOK_ROW_BYTES = 1 << 23  # of XML
GZIP_PACKING = 200  # likewise, over GZIP_ANY_BYTES
GZIP_ANY_BYTES = 1 << 22
FOLDER_DEPTH = 8
INTENT_FILES = 10_000  # JSON and YAML files that are searched for intents in one folder

# These formats are parsed whole.
JSON_CHARACTERS = 200_000_000
YAML_CHARACTERS = 10_000_000
YAML_REPEATS = 10  # times its size that aliases may make it

# The layout is found from the start of the file alone.
SAMPLE_ROWS = 1_000
SAMPLE_CHARACTERS = 1_000_000
ROWS_ABOVE_HEADER = 30
ENCODING_BYTES = 1 << 24

# A column of ids or texts given as the label must not fill memory.
REMEMBERED_LABELS = 10_000
REMEMBERED_LABEL_CHARACTERS = 200
