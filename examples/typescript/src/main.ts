import { backups } from "./backups.js";
import { serve } from "./serve.js";

await serve(backups);
