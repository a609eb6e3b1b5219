# Tidemark's config. Every key is in /usr/share/doc/tidemark/docs/configuration.md.
# After an edit: systemctl reload tidemark. A change of store, data_dir or listen needs a restart.

# The only folder that the service can write. Rows go to DuckDB there, or to PostgreSQL if store is set.
data_dir: /var/lib/tidemark
# store: postgres://tidemark@store.example/tidemark
# store_password_file: /etc/tidemark/store.password

# Every user of this machine can read this file, so keep each password in one of its own:
#   install -m 640 -g tidemark /dev/null /etc/tidemark/monitor.password
# defaults:
#   password_file: /etc/tidemark/monitor.password

servers:
  - name: local
    url: local://
  # - name: sales
  #   url: sqlserver://monitor@sales.example
  # - names: [db01, db02, db03]
  #   url: postgres://monitor@{name}.example/postgres
  #   tags: [prod]
