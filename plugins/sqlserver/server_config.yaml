name: server_config
description: Each server option, as set and as in use.
engine: sqlserver
kind: snapshot
interval: 1d
requires: {not_on: [azuredb], grants: [VIEW SERVER STATE]}
columns:
  - {name: name, type: text, description: "The option, as sp_configure names it."}
  - {name: value, type: int64, description: The value that it is set to.}
  - {name: value_in_use, type: int64, description: The value in force. It differs until RECONFIGURE or a restart.}
  - {name: is_dynamic, type: bool, description: A change needs no restart.}
  - {name: is_advanced, type: bool, description: sp_configure hides it by default.}
key: [name]
query: |
  SELECT /* tidemark:server_config */
         c.name, CAST(c.value AS bigint) AS value, CAST(c.value_in_use AS bigint) AS value_in_use, c.is_dynamic, c.is_advanced
  FROM sys.configurations AS c;
