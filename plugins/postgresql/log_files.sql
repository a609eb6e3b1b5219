SELECT name, size, modification FROM pg_ls_logdir()
