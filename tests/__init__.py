from earful.model.cores import keep_idle_threads_quiet

keep_idle_threads_quiet()
