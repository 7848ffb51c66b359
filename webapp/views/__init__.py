"""One thin blueprint per noun. The app registers the `blueprint` of every module here that has one."""
