"""Reads and writes tables as people save them: CSV files, workbooks and DataFrames."""
