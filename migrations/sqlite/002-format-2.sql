-- No table changes. Events of format 2 would be misread by the first release, and this number keeps it out.
SELECT 1;
