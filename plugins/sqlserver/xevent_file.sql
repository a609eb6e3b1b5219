-- Events before @since come without their XML, so that the bookmark can move past them. So do the
-- diagnostics where they are not wanted: written every five minutes, they move it when nothing else does.
-- The stamp is cut from the text because timestamp_utc is missing from 2016 and filters wrongly on later versions.
SELECT /* tidemark:xevent_file */
       f.file_name, f.file_offset,
       CASE WHEN CHARINDEX(N',' + f.object_name + N',', @event_types) = 0 THEN NULL
            WHEN TRY_CAST(SUBSTRING(f.event_data, CHARINDEX(N'timestamp="', f.event_data) + 11, 19) AS datetime2) < @since THEN NULL
            ELSE f.event_data END AS event_data
FROM sys.fn_xe_file_target_read_file(@pattern, NULL, @file_name, @file_offset) AS f
WHERE CHARINDEX(N',' + f.object_name + N',', @event_types) > 0 OR f.object_name = N'sp_server_diagnostics_component_result';
