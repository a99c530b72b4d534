# Every key has its default. docs/config.md lists them.
{}
