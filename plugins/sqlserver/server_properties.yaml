name: server_properties
description: The server's version, edition, hardware and start time.
engine: sqlserver
kind: snapshot
interval: 1d
retention: 365d
requires: {grants: [VIEW SERVER STATE]}
columns:
  - {name: server_name, type: text, description: The name that the server gives itself.}
  - {name: machine_name, type: text, description: "The machine that it runs on now, in a cluster too."}
  - {name: product_version, type: text, description: As in 16.0.4135.4.}
  - {name: product_level, type: text, description: RTM or the service pack.}
  - {name: product_update_level, type: text, description: The cumulative update.}
  - {name: edition, type: text, description: The edition.}
  - {name: engine_edition, type: int64, description: "2 Standard, 3 Enterprise, 4 Express, 5 Azure SQL Database, 8 Managed Instance."}
  - {name: collation_name, type: text, description: The server's collation.}
  - {name: is_clustered, type: bool, description: It is a failover cluster instance.}
  - {name: is_hadr_enabled, type: bool, description: Availability groups are turned on.}
  - {name: cpu_count, type: int64, unit: CPUs, description: The machine's logical CPUs.}
  - {name: scheduler_count, type: int64, unit: schedulers, description: Those that SQL Server uses.}
  - {name: physical_memory_kb, type: int64, unit: kB, description: The machine's memory.}
  - {name: virtual_machine_type, type: text, description: "NONE, HYPERVISOR or OTHER."}
  - {name: start_time, type: timestamp, description: "When SQL Server started, on its wall clock."}
  - {name: utc_offset_minutes, type: int64, unit: minutes, description: How far that clock is ahead of UTC now.}
query: |
  SELECT /* tidemark:server_properties */
         CAST(SERVERPROPERTY('ServerName') AS nvarchar(128)) AS server_name,
         CAST(SERVERPROPERTY('ComputerNamePhysicalNetBIOS') AS nvarchar(128)) AS machine_name,
         CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)) AS product_version,
         CAST(SERVERPROPERTY('ProductLevel') AS nvarchar(128)) AS product_level,
         CAST(SERVERPROPERTY('ProductUpdateLevel') AS nvarchar(128)) AS product_update_level,
         CAST(SERVERPROPERTY('Edition') AS nvarchar(128)) AS edition,
         CAST(SERVERPROPERTY('EngineEdition') AS int) AS engine_edition,
         CAST(SERVERPROPERTY('Collation') AS nvarchar(128)) AS collation_name,
         CAST(SERVERPROPERTY('IsClustered') AS bit) AS is_clustered,
         CAST(SERVERPROPERTY('IsHadrEnabled') AS bit) AS is_hadr_enabled,
         i.cpu_count, i.scheduler_count, i.physical_memory_kb, i.virtual_machine_type_desc AS virtual_machine_type,
         i.sqlserver_start_time AS start_time, DATEPART(TZOFFSET, SYSDATETIMEOFFSET()) AS utc_offset_minutes
  FROM sys.dm_os_sys_info AS i;
