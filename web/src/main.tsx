import { render } from "preact";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import { App } from "./shell/App";

render(<App />, document.getElementById("app") as HTMLElement);
