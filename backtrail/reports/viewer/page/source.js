// Where the data comes from: the local server, or blocks inside an exported file.

import { bundled } from "./bundled.js";
import { served } from "./served.js";

export const source = document.getElementById("run") ? bundled : served;
