-- Events before @since come without their XML, so that the bookmark can move past them.
-- The stamp is cut from the text because timestamp_utc is missing from 2016 and filters wrongly on later versions.
SELECT /* tidemark:system_health_events */
       file_name, file_offset,
       CASE WHEN TRY_CONVERT(datetime2, SUBSTRING(event_data, CHARINDEX(N'timestamp="', event_data) + 11, 19), 126) < @since
            THEN NULL ELSE event_data END AS event_data
FROM sys.fn_xe_file_target_read_file(@pattern, NULL, @file_name, @file_offset)
WHERE CHARINDEX(N',' + object_name + N',', @event_types) > 0;
