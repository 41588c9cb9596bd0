"""`--scheduler`: the dispatcher runs beside the command, and sessions on Dask's workers."""
